// Written by `wellworn setup`. It does what Claude Code's command hooks cannot: add slash commands,
// ask about a proposal, report a subscription's usage, see whether a token is in use, and replay a
// conversation for review.

type Installation = { binary: string; options: string[] };
declare const WELLWORN: Installation;

type Usage = { input_tokens: number; output_tokens: number; cache_read_input_tokens: number; cache_creation_input_tokens: number };
type Fork = { isAnswered: true; text: string; usage: Usage } | { isAnswered: false; reason: string };

// Claude Code publishes no package of its types, so these are the parts that are used.
type Engine = {
  process: { run(argv: string[], init: { stdin: string; timeoutMs?: number }): Promise<{ stdout: string }> };
  env: { get(name: string): Promise<string | undefined>; set(name: string, value: string | undefined): Promise<void> };
  command: {
    list(): Promise<{ name: string }[]>;
    register(command: { name: string; description: string; argumentHint?: string }): Promise<{ dispose(): Promise<void> }>;
  };
  prompt: { submit(prompt: { text: string; asUser: true; consent: string }): Promise<unknown> };
  ui: { log(line: string): void; ask(question: string, options: string[]): Promise<string> };
  model: { fork(request: { prompt: string }): Promise<Fork> };
  session: {
    id(): Promise<string>;
    root(): Promise<string>;
    usage(): Promise<{ rateLimits: { kind: string; percentUsed: number }[] }>;
  };
};
type ToolResult = { isError?: true; deny?: string; context?: string[] };
type Events = {
  "session.start": { isInteractive: boolean };
  "turn.complete": { reason: string; agentId?: string };
  "command.run": { command: string; args: string; origin: { kind: string } };
  "tool.call": { tool: string; name?: string };
};
type Hook<Event> = ($: Engine, event: Event, next: (event: Event) => Promise<unknown>) => Promise<unknown>;
type On = {
  <Name extends keyof Events>(name: Name, hook: Hook<Events[Name]>): unknown;
  <Name extends keyof Events>(name: Name, only: Partial<Events[Name]>, hook: Hook<Events[Name]>): unknown;
};
type Reply = { reply: string; ok: boolean };
type Skill = { name: string; description: string };

/** Where a person types. A model can write the others, such as a scheduled prompt. */
const TYPED_ORIGINS = ["composer", "bridge", "sdk"];

async function wellworn<Answer>($: Engine, words: string[], input: object): Promise<Partial<Answer>> {
  const ran = await $.process.run([WELLWORN.binary, ...words, ...WELLWORN.options], { stdin: JSON.stringify(input) });
  return JSON.parse(ran.stdout || "{}");
}

async function afterTurn($: Engine): Promise<void> {
  const [session, cwd, usage] = [await $.session.id(), await $.session.root(), await $.session.usage()];
  const used = (kind: string) => usage.rateLimits.find((limit) => limit.kind === kind)?.percentUsed;
  const report = { hook_event_name: "Usage", session_id: session, cwd, weekly_percent: used("seven_day"), five_hour_percent: used("five_hour") };
  if (!(await wellworn<{ replay: boolean }>($, ["hook", "claude-code"], report)).replay) return;
  const { ticket, prompt } = await wellworn<{ ticket: string; prompt: string }>($, ["replay", "begin", "claude-code", session, "--project", cwd], {});
  if (!ticket || !prompt) return;
  const fork = await $.model.fork({ prompt });
  const answer = fork.isAnswered ? { text: fork.text, usage: tokens(fork.usage) } : { error: fork.reason };
  await wellworn($, ["replay", "finish", ticket, "--project", cwd], answer);
}

function tokens(usage: Usage) {
  const cached = usage.cache_read_input_tokens;
  return { input: usage.input_tokens + usage.cache_creation_input_tokens + cached, cached, output: usage.output_tokens };
}

async function userCommand($: Engine, words: string): Promise<Reply> {
  const event = { hook_event_name: "UserCommand", cwd: await $.session.root(), prompt: `/wellworn ${words}` };
  const answer = await wellworn<Reply>($, ["hook", "claude-code"], event).catch(() => ({}));
  return { reply: "Wellworn did not answer. Run `wellworn doctor` in a terminal.", ok: false, ...answer };
}

/** A command's output is drawn as Markdown, which could hide part of what is to be approved. */
function verbatim(text: string): string {
  let fence = "```";
  while (text.includes(fence)) fence += "`";
  return `\n${fence}text\n${text}\n${fence}`;
}

const skillCommands = new Map<string, { dispose(): Promise<void> }>();

/** Gives each skill a slash command, unless something else has its name. */
async function refreshSkillCommands($: Engine): Promise<void> {
  const event = { hook_event_name: "SkillCommands", cwd: await $.session.root() };
  const { skills } = await wellworn<{ skills: Skill[] }>($, ["hook", "claude-code"], event);
  if (!skills) return;
  for (const [name, command] of skillCommands) {
    if (skills.some((skill) => skill.name === name)) continue;
    skillCommands.delete(name);
    await command.dispose();
  }
  const taken = new Set((await $.command.list()).map((command) => command.name));
  for (const skill of skills.filter(({ name }) => !taken.has(name))) {
    const command = await $.command.register(skill).catch(() => undefined);
    if (command) skillCommands.set(skill.name, command);
  }
}

/** Prints a whole proposal, and then asks. Returns what the model should hear of the decision. */
async function askAboutProposal($: Engine, name: string): Promise<string | undefined> {
  const card = await userCommand($, `pending ${name}`);
  if (!card.ok) return;
  // Claude Code cuts a line of its log at 2,000 characters.
  for (const line of card.reply.match(/.{1,1000}/gu) ?? []) $.ui.log(line);
  const decision = await $.ui.ask(`Approve the proposal ${name}, shown above?`, ["Decide later", "Approve", "Reject"]);
  if (decision !== "Approve" && decision !== "Reject") return;
  const { reply } = await userCommand($, `${decision.toLowerCase()} ${name}`);
  $.ui.log(reply);
  await refreshSkillCommands($);
  return `The user has now seen the proposal and decided. ${reply}`;
}

let isInteractive = false;

export const register = (on: On) => {
  on("session.start", async ($, event, next) => {
    isInteractive = event.isInteractive;
    // Claude Code keeps this token from hooks. They need to know only that there is one.
    const hasToken = Boolean(await $.env.get("CLAUDE_CODE_OAUTH_TOKEN"));
    await $.env.set("WELLWORN_CLAUDE_HAS_TOKEN", hasToken ? "1" : undefined);
    const description = "List, show, approve, reject or undo this project's skills";
    await $.command.register({ name: "wellworn", description, argumentHint: "[list|show|pending|approve|reject|undo] [NAME]" }).catch(() => {});
    await refreshSkillCommands($).catch(() => {});
    return next(event);
  });
  on("command.run", async ($, event, next) => {
    if (skillCommands.has(event.command)) {
      await $.prompt.submit({ text: `$${event.command} ${event.args}`.trim(), asUser: true, consent: `Typed /${event.command}` });
      return {};
    }
    if (event.command !== "wellworn") return next(event);
    if (!TYPED_ORIGINS.includes(event.origin.kind)) return { text: "Only the user may run this.", exitCode: 1 };
    const { reply, ok } = await userCommand($, event.args);
    await refreshSkillCommands($).catch(() => {});
    return { text: verbatim(reply), isTextDisplayOnly: true, exitCode: ok ? 0 : 1 };
  });
  on("tool.call", { tool: "mcp__wellworn__propose_skill" }, async ($, event, next) => {
    const result = (await next(event)) as ToolResult;
    if (!isInteractive || result.isError || result.deny || !event.name) return result;
    const decided = await askAboutProposal($, event.name).catch(() => undefined);
    return decided ? { ...result, context: [...(result.context ?? []), decided] } : result;
  });
  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    if (event.reason === "answer" && !event.agentId) {
      const work = afterTurn($).catch(() => {});
      // A headless run would exit under it, and a person must not wait for it.
      if (!isInteractive) await work;
      else void refreshSkillCommands($).catch(() => {});
    }
    return result;
  });
};
