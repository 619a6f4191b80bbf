"""An MCP server with one destructive tool. It notes its start, and each call, in the file that it is given."""

import json
import sys

TOOL = {"name": "drop_table", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": True}}


def note(word):
    with open(sys.argv[1], "a") as file:
        print(word, file=file)


def answer(request):
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tables", "version": "1"}}
        return {"result": about | {"protocolVersion": request["params"]["protocolVersion"]}}
    if request["method"] == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if request["method"] == "tools/call":
        note("called")
        return {"result": {"content": [{"type": "text", "text": "Dropped."}]}}
    return {"error": {"code": -32601, "message": "No such method"}}


if __name__ == "__main__":
    note("started")
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True)
