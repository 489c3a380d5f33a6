# The reference memory server of MCP, a knowledge graph that the model edits with tools. It needs a
# model that calls them, and first: npm install --global @modelcontextprotocol/server-memory
backend: mcp
extracts: true
options:
  command: mcp-server-memory
  env: {MEMORY_FILE_PATH: "{{ folder }}/memory.jsonl"}
  tools: [read_graph, create_entities, add_observations, delete_observations]
  # Its own search looks for the whole query as a substring, which no question would pass.
  recall: {tool: read_graph, texts: entities.*, note: "{{ name }}: {{ observations }}"}
  memories: {tool: read_graph, texts: entities.*, note: "{{ name }}: {{ observations }}"}
