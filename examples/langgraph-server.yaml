# A graph on a LangGraph server, such as `langgraph dev`. Its state must have `messages`.
# Set the variables, with the graph's name from langgraph.json, and run:
#
#   export AGENT_URL=http://127.0.0.1:2024 AGENT_GRAPH=agent AGENT_KEY=none
#   soba check --agent langgraph-server.yaml
#   soba run --agent langgraph-server.yaml
thread: # before the first message of each conversation
  url: ${AGENT_URL}/threads
  body: {metadata: {user_id: "{{ user }}"}}
  save: {thread_id: thread_id}
url: ${AGENT_URL}/threads/{{ thread_id }}/runs/stream
headers:
  X-Api-Key: ${AGENT_KEY}
body:
  assistant_id: ${AGENT_GRAPH}
  input:
    messages: [{role: user, content: "{{ message }}", id: "{{ message_id }}"}]
  # Use the names that your graph reads from `runtime.context`.
  context: {user_id: "{{ user }}", system_prompt: "{{ system }}"}
  stream_mode: values
  on_disconnect: cancel
reply: [messages.-1.content, messages.-1.content.*.text] # text, or a list of content blocks
# This counts only the last model call of each reply. If your graph makes several, add them up in
# its state, and give those paths.
usage:
  input: messages.-1.usage_metadata.input_tokens
  output: messages.-1.usage_metadata.output_tokens
