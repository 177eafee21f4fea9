"""Uses OpenAI's and Anthropic's Python SDKs as an app would.

Each line of input is a job, and each line of output is what the app saw.
harness_test.go describes both, and client.mjs does the same in Node.
"""

import json
import sys

import anthropic
import openai
import pydantic

MODEL = "simulated-model"
QUESTION = [{"role": "user", "content": "What is the answer?"}]
WEATHER = {
    "name": "weather",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


class Place(pydantic.BaseModel):
    city: str


def weather(arguments):
    return "sunny in " + json.loads(arguments)["city"]


def seen(text, body, headers=None):
    return {
        "id": getattr(body, "id", None),
        "text": text,
        "verdict": body.model_extra.get("self_consistency"),
        "header": headers and headers.get("x-self-consistency-outcome"),
    }


class Chat:
    def __init__(self, client, job):
        self.api = client.chat.completions

    def create(self):
        raw = self.api.with_raw_response.create(model=MODEL, messages=QUESTION)
        completion = raw.parse()
        return seen(completion.choices[0].message.content, completion, raw.headers)

    def stream(self):
        stream = self.api.create(model=MODEL, messages=QUESTION, stream=True)
        chunks = list(stream)
        text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
        return seen(text, chunks[-1], stream.response.headers)

    def helper(self):
        with self.api.stream(model=MODEL, messages=QUESTION) as stream:
            chunks = [event.chunk for event in stream if event.type == "chunk"]
            return seen(stream.get_final_completion().choices[0].message.content, chunks[-1])

    def parse(self):
        completion = self.api.parse(model=MODEL, messages=QUESTION, response_format=Place)
        return seen(completion.choices[0].message.parsed.city, completion)

    def tools(self):
        messages, tools = list(QUESTION), [{"type": "function", "function": WEATHER}]
        while True:
            completion = self.api.create(model=MODEL, messages=messages, tools=tools)
            message = completion.choices[0].message
            if not message.tool_calls:
                return seen(message.content, completion)
            messages.append(message)
            for call in message.tool_calls:
                messages.append({"role": "tool", "tool_call_id": call.id, "content": weather(call.function.arguments)})


class Responses:
    def __init__(self, client, job):
        self.api = client.responses
        self.previous = job.get("previous", openai.omit)

    def create(self):
        raw = self.api.with_raw_response.create(model=MODEL, input=QUESTION, previous_response_id=self.previous)
        response = raw.parse()
        return seen(response.output_text, response, raw.headers)

    def stream(self):
        stream = self.api.create(model=MODEL, input=QUESTION, stream=True)
        events = list(stream)
        text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
        return seen(text, events[-1].response, stream.response.headers)

    def helper(self):
        with self.api.stream(model=MODEL, input=QUESTION) as stream:
            response = stream.get_final_response()
            return seen(response.output_text, response)

    def parse(self):
        response = self.api.parse(model=MODEL, input=QUESTION, text_format=Place)
        return seen(response.output_parsed.city, response)

    def tools(self):
        items, previous, tools = QUESTION, openai.omit, [{"type": "function", **WEATHER}]
        while True:
            response = self.api.create(model=MODEL, input=items, tools=tools, previous_response_id=previous)
            previous = response.id
            items = [
                {"type": "function_call_output", "call_id": call.call_id, "output": weather(call.arguments)}
                for call in response.output
                if call.type == "function_call"
            ]
            if not items:
                return seen(response.output_text, response)


class Messages:
    def __init__(self, client, job):
        self.api, self.beta = client.messages, client.beta.messages
        self.request = {"model": MODEL, "messages": QUESTION, "max_tokens": 2048}
        if job["thinking"]:
            self.request["thinking"] = {"type": "enabled", "budget_tokens": 1024}

    def create(self):
        raw = self.api.with_raw_response.create(**self.request)
        message = raw.parse()
        return seen(text_of(message), message, raw.headers)

    def stream(self):
        stream = self.api.create(**self.request, stream=True)
        events = list(stream)
        text = "".join(event.delta.text for event in events if event.type == "content_block_delta")
        return seen(text, message_delta(events), stream.response.headers)

    def helper(self):
        with self.api.stream(**self.request) as stream:
            return seen_in_helper(stream)

    def parse(self):
        message = self.api.parse(**self.request, output_format=Place)
        return seen(message.parsed_output.city, message)

    def tools(self):
        # The runner asks for a thread, is refused, and goes on without one.
        message = self.beta.tool_runner(**self.request, tools=[weather_tool]).until_done()
        return seen(text_of(message), message)

    def streamed_tools(self):
        runner = self.beta.tool_runner(**self.request, tools=[weather_tool], stream=True)
        return [seen_in_helper(stream) for stream in runner][-1]


@anthropic.beta_tool(name="weather")
def weather_tool(city: str) -> str:
    return "sunny in " + city


def text_of(message):
    return "".join(block.text for block in message.content if block.type == "text")


def message_delta(events):
    return [event for event in events if event.type == "message_delta"][-1]


def seen_in_helper(stream):
    """The helper's final message keeps no extra fields, so the verdict is read from its event."""
    event = message_delta(stream)
    return seen(text_of(stream.get_final_message()), event)


def refused(error, code):
    return {
        "error": code,
        "class": type(error).__name__,
        "status": error.status_code,
        "verdict": error.response.json().get("self_consistency"),
        "header": error.response.headers.get("x-self-consistency-outcome"),
    }


def run_anthropic(job, headers):
    with anthropic.Anthropic(base_url=job["base_url"], api_key="test", default_headers=headers) as client:
        try:
            return getattr(Messages(client, job), job["call"])()
        except anthropic.APIStatusError as error:
            code = error.body["error"].get("code") or error.type
            return {"error": code} if error.status_code == 200 else refused(error, code)


def run_openai(job, headers):
    with openai.OpenAI(base_url=job["base_url"] + "/v1", api_key="test", default_headers=headers) as client:
        api = {"chat": Chat, "responses": Responses}[job["api"]](client, job)
        try:
            return getattr(api, job["call"])()
        except openai.APIStatusError as error:
            return refused(error, error.code)
        except openai.APIError as error:
            return {"error": error.code or error.message}


for line in sys.stdin:
    job = json.loads(line)
    run = run_anthropic if job["api"] == "messages" else run_openai
    print(json.dumps(run(job, {"X-Self-Consistency": job["vote"]})), flush=True)
