# An agent behind an OpenAI-compatible chat endpoint that streams. Set the three variables, and run:
#
#   export AGENT_URL=http://127.0.0.1:8000/v1 AGENT_MODEL=my-agent AGENT_KEY=none
#   soba check --agent openai-stream.yaml
#   soba run --agent openai-stream.yaml
#
# A bare model remembers nothing between threads. For one, add --protocol dialogue.
url: ${AGENT_URL}/chat/completions
headers:
  Authorization: Bearer ${AGENT_KEY}
body:
  model: ${AGENT_MODEL}
  messages: "{{ messages }}" # the system prompt, the thread so far, and the new message
  user: "{{ user }}" # the agent must keep each user's memories apart
  stream: true
  stream_options: {include_usage: true}
reply: [choices.0.delta.content, choices.0.delta.refusal]
# Leave this out if your service reports no token counts.
usage: {input: usage.prompt_tokens, output: usage.completion_tokens}
