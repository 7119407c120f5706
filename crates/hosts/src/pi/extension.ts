// Written by `wellworn setup`. It relays Pi's events, tools and `/project-skills` to Wellworn, and
// holds no rules.

import { spawn, spawnSync } from "node:child_process";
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
  hookSpecificOutput?: { additionalContext: string };
};
type Messages = ContextWithSystemEvent["messages"];
type Tool = { name: string; description: string; inputSchema: ToolDefinition["parameters"] };
type ToolResult = { content: { type: "text"; text: string }[]; isError?: boolean };

const COMMANDS = ["list", "stats", "read", "edit", "delete", "undo", "pending", "approve", "approve-all", "reject", "review"];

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

/** Blocks for a few milliseconds, which costs Pi less than streams would. */
function hook(ctx: ExtensionContext, event: string, fields: object = {}): Answer {
  const session = { session_id: ctx.sessionManager.getSessionId(), transcript_path: ctx.sessionManager.getSessionFile() };
  const input = JSON.stringify({ hook_event_name: event, cwd: ctx.cwd, is_headless: !ctx.hasUI, ...session, ...fields });
  try {
    return JSON.parse(spawnSync(WELLWORN.binary, ["hook", "pi", ...WELLWORN.options], { input, encoding: "utf8", timeout: 5000 }).stdout || "{}");
  } catch {
    return {};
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
  if (!COMMANDS.includes(command)) return tell({ ok: false, out: "", err: `/project-skills takes ${COMMANDS.join(", ")}` });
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
  let listed: Answer["listed"];
  let activeFile: unknown;
  let weeklyPercent: number | undefined;
  let [messages, request]: [Messages, unknown] = [[], undefined];
  let replaying: Promise<void> | undefined;

  pi.on("resources_discover", (_event, ctx) => {
    const view = hook(ctx, "Discover");
    listed = view.listed;
    return { skillPaths: view.folder ? [view.folder] : [] };
  });
  pi.on("before_agent_start", (event, ctx) => {
    if (!("prompt" in event)) return;
    const answer = hook(ctx, "UserPromptSubmit", { prompt: event.prompt, listed, active_file: activeFile });
    if (answer.systemMessage) ctx.ui.notify(answer.systemMessage, "info");
    const content = answer.hookSpecificOutput?.additionalContext;
    return content ? { message: { customType: "wellworn", content, display: false } } : undefined;
  });
  pi.on("tool_call", async (event, ctx) => {
    const command = event.toolName === "bash" ? String(event.input.command) : "";
    if (!WELLWORN.guarded.some((it) => command.includes(`wellworn ${it}`))) return;
    if (!(ctx.hasUI && (await ctx.ui.confirm("Let the agent change your skills?", command)))) return { block: true, reason: "Only the user may run this." };
  });
  pi.on("tool_result", ({ toolName, input, content, isError }, ctx) => {
    if (typeof input.path === "string") activeFile = input.path;
    if (toolName !== "load_skill" && !(toolName === "bash" && (isError || /[|;\n]/.test(String(input.command))))) return;
    const result = { tool_name: toolName, tool_input: input, tool_response: content };
    const text = hook(ctx, isError ? "PostToolUseFailure" : "PostToolUse", result).hookSpecificOutput?.additionalContext;
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
  pi.on("session_compact", (_event, ctx) => void hook(ctx, "PostCompact"));
  pi.on("session_tree", (_event, ctx) => void hook(ctx, "PostCompact"));
  pi.on("context_with_system", (event) => void (messages = event.messages));
  pi.on("message_end", ({ message }) => void (message.role === "assistant" && (messages = [...messages, message])));
  pi.on("before_provider_request", (event) => void (request = event.payload));
  pi.on("after_provider_response", ({ headers }) => {
    const share = headers["anthropic-ratelimit-unified-7d-utilization"];
    weeklyPercent = share ? 100 * Number(share) : undefined;
  });
  pi.on("agent_settled", ({ aborted }, ctx) => {
    const answer = hook(ctx, "Stop", { provider: ctx.model?.provider, weekly_percent: weeklyPercent });
    if (answer.replay && !aborted) replaying ??= replay(ctx, messages, pi.getThinkingLevel(), request).catch(() => {}).finally(() => (replaying = undefined));
  });
  // A headless run would exit under a replay.
  pi.on("session_shutdown", (_event, ctx) => (ctx.hasUI ? undefined : replaying));

  pi.registerCommand("project-skills", {
    description: "Browse and manage this project's skills",
    getArgumentCompletions: (typed) => COMMANDS.filter((it) => it.startsWith(typed)).map((value) => ({ value, label: value })),
    handler: async (line, ctx) => {
      const words = line.split(/\s+/).filter(Boolean);
      const isBrowser = words.length === 0 && process.stdout.isTTY;
      const ok = await (isBrowser ? inTerminal(ctx, []) : relay(ctx, words));
      // A reload clears the screen, so it follows only a change to what Pi lists.
      if (ok && (isBrowser || /^(edit|delete|undo|approve)/.test(words[0] ?? ""))) await ctx.reload();
    },
  });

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
