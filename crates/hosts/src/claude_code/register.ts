// Written by `wellworn setup`. It does what Claude Code's command hooks cannot: report a
// subscription's usage, see whether a token is in use, and replay a conversation for review.

type Installation = { binary: string; options: string[] };
declare const WELLWORN: Installation;

type Usage = { input_tokens: number; output_tokens: number; cache_read_input_tokens: number; cache_creation_input_tokens: number };
type Fork = { isAnswered: true; text: string; usage: Usage } | { isAnswered: false; reason: string };

// Claude Code publishes no package of its types, so these are the parts that are used.
type Engine = {
  process: { run(argv: string[], init: { stdin: string; timeoutMs?: number }): Promise<{ stdout: string }> };
  env: { get(name: string): Promise<string | undefined>; set(name: string, value: string | undefined): Promise<void> };
  model: { fork(request: { prompt: string }): Promise<Fork> };
  session: {
    id(): Promise<string>;
    root(): Promise<string>;
    usage(): Promise<{ rateLimits: { kind: string; percentUsed: number }[] }>;
  };
};
type Events = { "session.start": { isInteractive: boolean }; "turn.complete": { reason: string; agentId?: string } };
type On = <Name extends keyof Events>(
  name: Name,
  hook: ($: Engine, event: Events[Name], next: (event: Events[Name]) => Promise<unknown>) => Promise<unknown>,
) => unknown;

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

let isInteractive = false;

export const register = (on: On) => {
  on("session.start", async ($, event, next) => {
    isInteractive = event.isInteractive;
    // Claude Code keeps this token from hooks. They need to know only that there is one.
    const hasToken = Boolean(await $.env.get("CLAUDE_CODE_OAUTH_TOKEN"));
    await $.env.set("WELLWORN_CLAUDE_HAS_TOKEN", hasToken ? "1" : undefined);
    return next(event);
  });
  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    if (event.reason === "answer" && !event.agentId) {
      const work = afterTurn($).catch(() => {});
      // A headless run would exit under it, and a person must not wait for it.
      if (!isInteractive) await work;
    }
    return result;
  });
};
