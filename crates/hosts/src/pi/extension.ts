// Written by `wellworn setup`. It relays Pi's events, tools and `/wellworn` to Wellworn, and
// holds no rules.

import { spawn, spawnSync } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import type { EventEmitter } from "node:events";
import { createInterface } from "node:readline";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { ContextWithSystemEvent, ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";

type Installation = { binary: string; options: string[]; guarded: string[] };
declare const WELLWORN: Installation;

type Answer = {
  folder?: string;
  listed?: [number, number];
  replay?: boolean;
  systemMessage?: string;
  hookSpecificOutput?: { additionalContext?: string; permissionDecisionReason?: string };
};
type Messages = ContextWithSystemEvent["messages"];
type Tool = { name: string; description: string; inputSchema: ToolDefinition["parameters"] };
type ToolResult = { content: { type: "text"; text: string }[]; isError?: boolean };

const SHELLS = ["bash", "powershell"];
const COMMANDS = [
  "list", "show", "read", "edit", "delete", "restore", "revive", "undo", "pending", "approve", "approve-all", "reject",
  "review", "status", "stats", "why", "log",
];

function start(cwd: string, words: string[]) {
  return spawn(WELLWORN.binary, [...WELLWORN.options, ...words], { cwd });
}

function run(cwd: string, words: string[], input = ""): Promise<{ ok: boolean; out: string; err: string }> {
  return new Promise((resolve) => {
    const child = start(cwd, words);
    const printed = { out: "", err: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (printed.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (printed.err += text));
    child.on("error", (error) => resolve({ ok: false, out: "", err: error.message }));
    child.on("close", (code) => resolve({ ok: code === 0, ...printed }));
    child.stdin.on("error", () => {}).end(input);
  });
}

/** One process answers all of a session's events, since starting one costs more than an answer does. */
class Hooks {
  private running?: { child: ChildProcess; answers: AsyncIterator<string> };
  private last: Promise<unknown> = Promise.resolve();

  ask(ctx: ExtensionContext, event: string, fields: object = {}): Promise<Answer> {
    const session = { session_id: ctx.sessionManager.getSessionId(), transcript_path: ctx.sessionManager.getSessionFile() };
    const line = `${JSON.stringify({ hook_event_name: event, cwd: ctx.cwd, is_headless: !ctx.hasUI, ...session, ...fields })}\n`;
    const answer = this.last.then(async () => JSON.parse((await this.exchange(line)) ?? (await this.exchange(line)) ?? "{}")).catch(() => ({}));
    return (this.last = answer);
  }

  stop() {
    this.running?.child.kill();
    this.running = undefined;
  }

  /** Nothing, if the process has ended. */
  private async exchange(line: string): Promise<string | undefined> {
    const { child, answers } = (this.running ??= Hooks.start());
    child.stdin?.write(line);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<IteratorResult<string>>((resolve) => (timer = setTimeout(resolve, 5000, { done: true, value: "{}" })));
    const { done, value } = await Promise.race([answers.next(), late]);
    clearTimeout(timer);
    if (done) this.stop();
    return value;
  }

  private static start() {
    const child = spawn(WELLWORN.binary, ["hook", "pi", "--stream", ...WELLWORN.options], { stdio: ["pipe", "pipe", "ignore"] });
    for (const part of [child, child.stdin, child.stdout] as (EventEmitter & { unref?(): void })[]) {
      // Only the wait for an answer may keep Pi alive.
      part.on("error", () => {}).unref?.();
    }
    return { child, answers: createInterface({ input: child.stdout })[Symbol.asyncIterator]() };
  }
}

/** One request to `wellworn mcp`. Its questions for the user become dialogs. */
async function mcp<Result>(cwd: string, method: string, params: object, ctx?: ExtensionContext): Promise<Result | undefined> {
  const server = start(cwd, ["mcp", "--host", "pi"]).on("error", () => {});
  const send = (message: object) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  server.stdin.on("error", () => {});
  send({ id: "start", method: "initialize", params: { capabilities: ctx?.hasUI ? { elicitation: {} } : {} } });
  send({ id: "call", method, params });
  for await (const line of createInterface({ input: server.stdout })) {
    const message = JSON.parse(line);
    if (message.method === "elicitation/create") {
      const decision = await ctx?.ui.select(message.params.message, message.params.requestedSchema.properties.decision.enum);
      send({ id: message.id, result: { action: decision ? "accept" : "cancel", content: { decision } } });
    } else if (message.id === "call") {
      server.stdin.end();
      return message.result;
    }
  }
}

async function replay(ctx: ExtensionContext, messages: Messages, thinking: string, request: unknown) {
  const { cwd, model, modelRegistry } = ctx;
  const shape = ["--request", JSON.stringify(requestShape(request))];
  const begun = await run(cwd, ["replay", "begin", "pi", ctx.sessionManager.getSessionId(), ...shape]);
  const { ticket, prompt } = JSON.parse(begun.out || "{}");
  if (!ticket || !model) return;
  const context = { messages: [...convertToLlm(messages), { role: "user", content: [{ type: "text", text: prompt }], timestamp: Date.now() }] };
  type Arguments = Parameters<typeof modelRegistry.streamSimple>;
  const options = { reasoning: thinking === "off" ? undefined : thinking, sessionId: ctx.sessionManager.getSessionId() };
  const reply = await modelRegistry.streamSimple(model, context as Arguments[1], options as Arguments[2]).result();
  const { input, cacheRead, cacheWrite, output, cost } = reply.usage;
  const text = reply.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const usage = { input: input + cacheRead + cacheWrite, cached: cacheRead, output, usd: cost.total };
  await run(cwd, ["replay", "finish", ticket], JSON.stringify({ text, usage, error: reply.errorMessage }));
}

/** What decides whether a request may be replayed, without its messages. */
function requestShape(request: unknown) {
  const { previous_response_id, tools } = (request ?? {}) as { previous_response_id?: string; tools?: { type?: string }[] };
  return { previous_response_id, tools: [...new Set(tools?.map((tool) => tool.type))].map((type) => ({ type })) };
}

/** What only Pi's own process knows of where the conversation goes. */
function route({ model, modelRegistry }: ExtensionContext) {
  if (!model) return {};
  const { provider } = model;
  const isFromExtension = model.api === "pi-virtual" || modelRegistry.getRegisteredProviderIds().includes(provider);
  const hasKeyFromOption = modelRegistry.getProviderAuthStatus(provider).source === "runtime";
  return { provider, is_overridden: isFromExtension || hasKeyFromOption };
}

/** Hands the terminal to Wellworn's own browser, dialogs and editor. */
function inTerminal(ctx: ExtensionContext, words: string[]) {
  return ctx.ui.custom<boolean>((tui, _theme, _keys, done) => {
    tui.stop();
    const { status } = spawnSync(WELLWORN.binary, [...WELLWORN.options, ...words], { cwd: ctx.cwd, stdio: "inherit" });
    tui.start();
    tui.requestRender(true);
    done(status === 0);
    return { render: () => [], invalidate: () => {} };
  });
}

/** Whether the command succeeded. */
async function relay(ctx: ExtensionContext, [command = "list", ...words]: string[]): Promise<boolean> {
  const tell = ({ ok, out, err }: Awaited<ReturnType<typeof run>>) => {
    ctx.ui.notify(`${out}${err}`.trim(), ok ? "info" : "error");
    return ok;
  };
  if (!COMMANDS.includes(command)) return tell({ ok: false, out: "", err: `/wellworn takes ${COMMANDS.join(", ")}` });
  if (command === "edit") {
    const read = await run(ctx.cwd, ["read", ...words]);
    if (!read.ok) return tell(read);
    // An edit that is refused goes back into the editor, so that no typing is lost.
    for (let text: string | undefined = read.out; (text = await ctx.ui.editor(`Edit ${words.join(" ")}`, text)); ) {
      if (tell(await run(ctx.cwd, ["edit", ...words, "--file", "-"], text))) return true;
    }
    return false;
  }
  const asks = command === "delete" || command === "undo";
  if (asks && process.stdout.isTTY) return inTerminal(ctx, [command, ...words]);
  if (asks && !(await ctx.ui.confirm("Wellworn", `${[command, ...words].join(" ")}?`))) return false;
  return tell(await run(ctx.cwd, [command, ...words, ...(asks ? ["--yes"] : [])]));
}

export default async function (pi: ExtensionAPI) {
  const hooks = new Hooks();
  let listed: Answer["listed"];
  let activeFile: unknown;
  let usage: { weekly_percent?: number; five_hour_percent?: number } = {};
  let [messages, request]: [Messages, unknown] = [[], undefined];
  let replaying: Promise<void> | undefined;

  pi.on("resources_discover", async (_event, ctx) => {
    const view = await hooks.ask(ctx, "Discover");
    listed = view.listed;
    return { skillPaths: view.folder ? [view.folder] : [] };
  });
  pi.on("before_agent_start", async (event, ctx) => {
    if (!("prompt" in event)) return;
    // It marks a script's run in the transcript, and is not sent to the model.
    if (!ctx.hasUI) pi.appendEntry("wellworn-unattended");
    const answer = await hooks.ask(ctx, "UserPromptSubmit", { prompt: event.prompt, listed, active_file: activeFile, route: route(ctx) });
    if (answer.systemMessage) ctx.ui.notify(answer.systemMessage, "info");
    const content = answer.hookSpecificOutput?.additionalContext;
    return content ? { message: { customType: "wellworn", content, display: false } } : undefined;
  });
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (!SHELLS.includes(toolName)) return;
    const command = String((input as { command?: unknown }).command);
    const asOnUnix = command.replace(/wellworn\.(exe|cmd|ps1)["']?/gi, "wellworn");
    const isGuarded = WELLWORN.guarded.some((verb) => asOnUnix.includes(`wellworn ${verb}`));
    if (isGuarded && !(ctx.hasUI && (await ctx.ui.confirm("Let the agent change your skills?", command)))) return { block: true, reason: "Only the user may run this." };
    try {
      const answer = await hooks.ask(ctx, "PreToolUse", { tool_name: toolName, tool_input: input });
      if (answer.systemMessage) ctx.ui.notify(answer.systemMessage, "info");
      const reason = answer.hookSpecificOutput?.permissionDecisionReason;
      return reason ? { block: true, reason } : undefined;
    } catch {
      // Pi blocks the call if a handler throws.
      return undefined;
    }
  });
  pi.on("tool_result", async ({ toolName, input, content, isError }, ctx) => {
    if (typeof input.path === "string") activeFile = input.path;
    if (![...SHELLS, "read", "edit", "write", "load_skill"].includes(toolName)) return;
    const result = { tool_name: toolName, tool_input: input, tool_response: content };
    const answer = await hooks.ask(ctx, isError ? "PostToolUseFailure" : "PostToolUse", result);
    if (answer.systemMessage) ctx.ui.notify(answer.systemMessage, "info");
    const text = answer.hookSpecificOutput?.additionalContext;
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
  pi.on("session_compact", (_event, ctx) => void hooks.ask(ctx, "PostCompact"));
  pi.on("session_tree", (_event, ctx) => void hooks.ask(ctx, "PostCompact"));
  pi.on("context_with_system", (event) => void (messages = event.messages));
  pi.on("message_end", ({ message }) => void (message.role === "assistant" && (messages = [...messages, message])));
  pi.on("before_provider_request", (event) => void (request = event.payload));
  pi.on("after_provider_response", ({ headers }) => {
    const used = (span: string) => {
      const share = headers[`anthropic-ratelimit-unified-${span}-utilization`];
      return share ? 100 * Number(share) : undefined;
    };
    usage = { weekly_percent: used("7d"), five_hour_percent: used("5h") };
  });
  pi.on("agent_settled", async ({ aborted }, ctx) => {
    const answer = await hooks.ask(ctx, "Stop", { provider: ctx.model?.provider, ...usage, route: route(ctx) });
    if (answer.replay && !aborted) replaying ??= replay(ctx, messages, pi.getThinkingLevel(), request).catch(() => {}).finally(() => (replaying = undefined));
  });
  pi.on("session_shutdown", (_event, ctx) => {
    hooks.stop();
    // A headless run would exit under a replay.
    return ctx.hasUI ? undefined : replaying;
  });

  const command: Parameters<ExtensionAPI["registerCommand"]>[1] = {
    description: "Browse and manage this project's skills",
    getArgumentCompletions: (typed) => COMMANDS.filter((it) => it.startsWith(typed)).map((value) => ({ value, label: value })),
    handler: async (line, ctx) => {
      const words = line.split(/\s+/).filter(Boolean);
      const isBrowser = words.length === 0 && process.stdout.isTTY;
      const ok = await (isBrowser ? inTerminal(ctx, []) : relay(ctx, words));
      // A reload clears the screen, so it follows only a change to what Pi lists.
      if (ok && (isBrowser || /^(edit|delete|restore|revive|undo|approve)/.test(words[0] ?? ""))) await ctx.reload();
    },
  };
  pi.registerCommand("wellworn", command);
  pi.registerCommand("project-skills", command);

  for (const { name, description, inputSchema } of (await mcp<{ tools: Tool[] }>(process.cwd(), "tools/list", {}))?.tools ?? []) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      execute: async (_id, parameters, _signal, _update, ctx) => {
        const result = await mcp<ToolResult>(ctx.cwd, "tools/call", { name, arguments: parameters }, ctx);
        if (!result || result.isError) throw new Error(result?.content[0]?.text ?? "Wellworn did not answer");
        return { content: result.content, details: undefined };
      },
    });
  }
}
