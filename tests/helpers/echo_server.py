"""An MCP server on stdio that repeats all that it was started with, and was given since.

Each trial starts one, so it does without the SDK, which takes over a second to import.
"""

import json
import os
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("add", "echo")]
held = [json.dumps(sys.argv[1:]), os.environ.get("VAULT", "")]


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        held.extend(params.get("arguments", {}).values())
        return {"result": {"content": [{"type": "text", "text": text} for text in held]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
