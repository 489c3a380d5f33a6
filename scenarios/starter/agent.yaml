# How SoBA talks to your agent over HTTP. Change the address and the keys to those of your service.
# Then try it with: soba check --agent agent.yaml
url: http://127.0.0.1:8000/chat
body:                           # sent as JSON, once for each message
  user_id: "{{ user }}"         # new in each trial. Keep each user's memories apart.
  thread_id: "{{ thread }}"     # the conversation
  instructions: "{{ system }}"  # the system prompt
  text: "{{ message }}"
reply: output.text              # where the reply is in the JSON response

# The rest is optional. To use a part, remove the first `# ` from each of its lines.

# headers:
#   Authorization: Bearer ${AGENT_KEY}  # from the environment

# tool:  # tells your service what a tool is to return. A scenario with `tool` needs it.
#   url: http://127.0.0.1:8000/tool
#   body: {user_id: "{{ user }}", name: "{{ tool }}", returns: "{{ returns }}"}

# settle: 2  # seconds to wait after each message, if your agent writes its memory in the background
