// Uses OpenAI's and Anthropic's Node SDKs as an app would.
//
// Each line of input is a job, and each line of output is what the app saw.
// harness_test.go describes both, and client.py does the same in Python.

import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const model = "simulated-model";
const question = [{ role: "user", content: "What is the answer?" }];
const weatherTool = {
  name: "weather",
  parameters: { type: "object", properties: { city: { type: "string" } } },
};
const Place = z.object({ city: z.string() });

const weather = (args) => `sunny in ${JSON.parse(args).city}`;

const seen = (text, body, headers) => ({
  id: body.id,
  text,
  verdict: body.self_consistency,
  header: headers?.get("x-self-consistency-outcome"),
});

async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

const chat = ({ chat: { completions: api } }) => ({
  async create() {
    const { data, response } = await api.create({ model, messages: question }).withResponse();
    return seen(data.choices[0].message.content, data, response.headers);
  },
  async stream() {
    const { data, response } = await api.create({ model, messages: question, stream: true }).withResponse();
    const chunks = await collect(data);
    const text = chunks.map((chunk) => chunk.choices[0]?.delta.content ?? "").join("");
    return seen(text, chunks.at(-1), response.headers);
  },
  async helper() {
    const completion = await api.stream({ model, messages: question }).finalChatCompletion();
    return seen(completion.choices[0].message.content, completion);
  },
  async parse() {
    const completion = await api.parse({ model, messages: question, response_format: zodResponseFormat(Place, "place") });
    return seen(completion.choices[0].message.parsed.city, completion);
  },
  async tools() {
    const tools = [{ type: "function", function: { ...weatherTool, function: weather } }];
    const completion = await api.runTools({ model, messages: question, tools }).finalChatCompletion();
    return seen(completion.choices[0].message.content, completion);
  },
});

const responses = ({ responses: api }, job) => ({
  async create() {
    const request = { model, input: question, previous_response_id: job.previous };
    const { data, response } = await api.create(request).withResponse();
    return seen(data.output_text, data, response.headers);
  },
  async stream() {
    const { data, response } = await api.create({ model, input: question, stream: true }).withResponse();
    const events = await collect(data);
    const deltas = events.filter((event) => event.type === "response.output_text.delta");
    return seen(deltas.map((event) => event.delta).join(""), events.at(-1).response, response.headers);
  },
  async helper() {
    const response = await api.stream({ model, input: question }).finalResponse();
    return seen(response.output[0].content[0].text, response);
  },
  async parse() {
    const response = await api.parse({ model, input: question, text: { format: zodTextFormat(Place, "place") } });
    return seen(response.output_parsed.city, response);
  },
  async tools() {
    const request = { model, input: question, tools: [{ type: "function", ...weatherTool }] };
    for (;;) {
      const response = await api.create(request);
      request.previous_response_id = response.id;
      request.input = response.output
        .filter((item) => item.type === "function_call")
        .map((call) => ({ type: "function_call_output", call_id: call.call_id, output: weather(call.arguments) }));
      if (request.input.length === 0) return seen(response.output_text, response);
    }
  },
});

const textOf = (message) => message.content.map((block) => block.text ?? "").join("");
const messageDelta = (events) => events.findLast((event) => event.type === "message_delta");

// The helper's final message keeps no extra fields, so the verdict is read from its event.
async function seenInHelper(stream) {
  const event = messageDelta(await collect(stream));
  return seen(textOf(await stream.finalMessage()), event);
}

function messages({ messages: api, beta }, job) {
  const request = { model, messages: question, max_tokens: 2048 };
  if (job.thinking) request.thinking = { type: "enabled", budget_tokens: 1024 };
  const tools = [
    betaZodTool({ name: "weather", description: "", inputSchema: Place, run: ({ city }) => `sunny in ${city}` }),
  ];
  return {
    async create() {
      const { data, response } = await api.create(request).withResponse();
      return seen(textOf(data), data, response.headers);
    },
    async stream() {
      const { data, response } = await api.create({ ...request, stream: true }).withResponse();
      const events = await collect(data);
      return seen(events.map((event) => event.delta?.text ?? "").join(""), messageDelta(events), response.headers);
    },
    helper: () => seenInHelper(api.stream(request)),
    async parse() {
      const message = await api.parse({ ...request, output_config: { format: zodOutputFormat(Place) } });
      return seen(message.parsed_output.city, message);
    },
    async tools() {
      // The runner asks for a thread, is refused, and goes on without one.
      const message = await beta.messages.toolRunner({ ...request, tools });
      return seen(textOf(message), message);
    },
    async streamed_tools() {
      let last;
      for await (const stream of beta.messages.toolRunner({ ...request, tools, stream: true })) {
        last = await seenInHelper(stream);
      }
      return last;
    },
  };
}

// An error that came within a stream has no status.
const raised = (error, code) => ({
  error: code,
  class: error.constructor.name,
  status: error.status,
  header: error.status && error.headers.get("x-self-consistency-outcome"),
});

async function runAnthropic(job, defaultHeaders) {
  const client = new Anthropic({ baseURL: job.base_url, apiKey: "test", defaultHeaders });
  try {
    return await messages(client, job)[job.call]();
  } catch (error) {
    if (!(error instanceof Anthropic.APIError)) throw error;
    return { ...raised(error, error.error.error.code ?? error.type), verdict: error.error.self_consistency };
  }
}

async function runOpenAI(job, defaultHeaders) {
  const client = new OpenAI({ baseURL: `${job.base_url}/v1`, apiKey: "test", defaultHeaders });
  try {
    return await { chat, responses }[job.api](client, job)[job.call]();
  } catch (error) {
    if (!(error instanceof OpenAI.APIError)) throw error;
    return raised(error, error.code ?? error.message);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  const run = job.api === "messages" ? runAnthropic : runOpenAI;
  console.log(JSON.stringify(await run(job, { "X-Self-Consistency": job.vote })));
}
