"""A scripted model on loopback, which speaks the Anthropic, OpenAI Responses and Gemini APIs.

A script is a list of answers, given in order: {"say": TEXT}, with {"write": [PATH, TEXT]} or
{"run": COMMAND} or {"call": [TOOL, ARGUMENTS]} for a tool call; {"fail": [HTTP_STATUS, MESSAGE]};
or {"hang": True}. Those with {"subagent": True} are a script of their own, for whoever was given
SUBAGENT_TASK. In a command, @ARTIFACTS@ stands for the screenshots' folder as the prompt names it.
In a call's arguments, @EARLIER@ stands for the first folder of earlier screenshots.
"""

import base64
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat

UNCACHED, CACHED, OUTPUT = 900, 300, 40
SIDE_ANSWER = {"say": "A title"}
SUBAGENT_TASK = "Look around, as a subagent."
_CODE_ASSIST_ACCOUNT = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "dummy"}


def _dummy_token(expires):
    """Return an unsigned JSON web token, since some agents read the date in theirs."""
    claims = json.dumps({"exp": expires, "https://api.openai.com/auth": {}}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.dummy"


EXPIRED_TOKEN = _dummy_token(1)
RENEWED_TOKEN = _dummy_token(2**33)
RENEWED_LOGIN = {
    "access_token": RENEWED_TOKEN,
    "id_token": RENEWED_TOKEN,
    "refresh_token": "renewed",
    "token_type": "Bearer",
    "expires_in": 36000,
    "scope": "user:inference user:profile",
}


def tool_call(answer, offered):
    """The name and arguments of the call, in the terms of whichever agent is asking."""
    if "call" in answer:
        return answer["call"]
    if "exec" in offered and "exec_command" not in offered:  # newer Codex models call from a script
        call = tool_call(answer, {"apply_patch", "exec_command"})
        return call and ("exec", f"text(await tools.{call[0]}({json.dumps(call[1])}))")
    if "write" in answer:
        path, text = answer["write"]
        added = "".join(f"+{line}\n" for line in text.splitlines())
        spellings = {
            "Write": {"file_path": path, "content": text},
            "write_file": {"file_path": path, "content": text},
            "write": {"filePath": path, "content": text},
            "create": {"path": path, "file_text": text},
            "apply_patch": f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n",
        }
    elif "run" in answer:
        command = {"command": answer["run"], "description": "Run it"}
        spellings = dict.fromkeys(("run_shell_command", "Bash", "bash"), command)
        spellings["exec_command"] = {"cmd": answer["run"]}
    else:
        return None
    name = next((name for name in spellings if name in offered), next(iter(spellings)))
    return name, spellings[name]


def anthropic_events(serial, model, text, call):
    usage = {"input_tokens": UNCACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if call:
        opening = {"type": "tool_use", "id": f"toolu_{serial}", "name": call[0], "input": {}}
        blocks.append((opening, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (opening, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def openai_events(serial, model, text, call):
    content = [{"type": "output_text", "text": text}]
    items = [{"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}]
    if call and isinstance(call[1], str):
        items.append({"type": "custom_tool_call", "input": call[1]})
    elif call:
        items.append({"type": "function_call", "arguments": json.dumps(call[1])})
    if call:
        items[-1] |= {"id": f"fc_{serial}", "status": "completed"}
        items[-1] |= {"name": call[0], "call_id": f"call_{serial}"}
        if call[0].endswith("_agent"):
            items[-1]["namespace"] = "collaboration"
    usage = {
        "input_tokens": UNCACHED + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": UNCACHED + CACHED + OUTPUT,
    }
    response = {"id": f"resp_{serial}", "model": model}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item.get("id")}
        if item["type"] == "message":
            yield {"type": "response.output_item.added", **place, "item": {**item, "content": []}}
            yield {"type": "response.output_text.delta", **place, "delta": text}
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def gemini_events(serial, model, text, call):
    parts = [{"text": text}]
    if call:
        parts.append({"functionCall": {"name": call[0], "args": call[1]}})
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": UNCACHED + CACHED,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT,
            "totalTokenCount": UNCACHED + CACHED + OUTPUT,
        },
    }


APIS = {
    "/messages": anthropic_events,
    "/responses": openai_events,
    ":streamGenerateContent": gemini_events,
}


def _tool_names(holders, top=False):
    for holder in holders:
        inner = holder.get("tools") or holder.get("functionDeclarations")
        if inner:
            yield from _tool_names(inner)
        elif not top:
            yield holder.get("name")


def _is_from_subagent(body):
    """The main agent's requests hold the subagent's task too, but also the loop's prompt."""
    return SUBAGENT_TASK.encode() in body and b"unattended loop" not in body


def _answers(script, first_serial):
    return enumerate(chain(script, repeat(script[-1])), first_serial)


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith(("/token", "/tokeninfo")):
            return self._send(200, "application/json", json.dumps(RENEWED_LOGIN))
        if self.headers.get("Authorization") == f"Bearer {EXPIRED_TOKEN}":
            return self.send_error(401)
        if path.endswith(":loadCodeAssist"):
            return self._send(200, "application/json", json.dumps(_CODE_ASSIST_ACCOUNT))
        events = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if not events:
            return self.send_error(404)
        request = json.loads(body)
        is_code_assist = "request" in request  # Gemini's API for subscribers wraps each message
        request |= request.get("request", {})
        offered = set(_tool_names([request, *request.get("input", [])], top=True))
        # A call that offers no tools is the agent's own business, such as naming the session.
        answers = self.server.answers[_is_from_subagent(body)]
        serial, answer = next(answers) if offered else (0, SIDE_ANSWER)
        if "hang" in answer:
            return threading.Event().wait()
        if "fail" in answer:
            status, message = answer["fail"]
            error = {"code": status, "type": "invalid_request_error", "message": message}
            return self._send(status, "application/json", json.dumps({"error": error}))
        if "@ARTIFACTS@" in answer.get("run", ""):
            folder = re.search(rb"screenshots in the folder `(.+?)`", body)[1].decode()
            answer = {**answer, "run": answer["run"].replace("@ARTIFACTS@", folder)}
        if "@EARLIER@" in json.dumps(answer):
            folder = re.search(rb"```\\n(/\S+)/ \(", body)[1].decode()
            answer = json.loads(json.dumps(answer).replace("@EARLIER@", folder))
        stream = events(serial, request.get("model"), answer["say"], tool_call(answer, offered))
        if is_code_assist:
            stream = ({"response": event} for event in stream)
        return self._send(200, "text/event-stream", "".join(map(_frame, stream)))

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def serve(script, port, certificate=None, host="127.0.0.1"):
    """Answer in the background. The last answer is repeated once the script has run out.

    With a file that holds a certificate and its key, answer HTTPS on port 443 as well.
    """
    answers = {
        False: _answers([answer for answer in script if "subagent" not in answer], 1),
        True: _answers([answer for answer in script if "subagent" in answer] or script, 1001),
    }
    servers = [ThreadingHTTPServer((host, port), _Handler)]
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        servers.append(ThreadingHTTPServer((host, 443), _Handler))
        servers[1].socket = context.wrap_socket(servers[1].socket, server_side=True)
    for server in servers:
        server.answers = answers
        threading.Thread(target=server.serve_forever, daemon=True).start()
