// Written by `wellworn setup`. It relays OpenCode's events to Wellworn, and holds no rules.

import { spawnSync } from "node:child_process";
import type { Plugin } from "@opencode-ai/plugin";

type Installation = { binary: string; options: string[]; guarded: string[] };
declare const WELLWORN: Installation;

type Answer = {
  folder?: string;
  listed?: [number, number];
  systemMessage?: string;
  reply?: string;
  hookSpecificOutput?: { additionalContext?: string; permissionDecisionReason?: string };
};
type Rule = string | Record<string, string>;
type Settings = {
  skills?: { paths?: string[] };
  mcp?: Record<string, unknown>;
  command?: Record<string, unknown>;
  permission?: string | Record<string, Rule>;
  provider?: Record<string, { options?: { baseURL?: string } }>;
  plugin_origins?: { scope: string }[];
};
type Definitions = Record<string, string>;

const COMMAND = { template: "/wellworn $ARGUMENTS", description: "List, show, approve, reject or undo this project's skills" };

/** Each provider's settings as text, so that a change to them shows. */
function definitions(settings: Settings): Definitions {
  const withFunctions = (_name: string, value: unknown) => (typeof value === "function" ? "function" : value);
  const providers = Object.entries(settings.provider ?? {});
  return Object.fromEntries(providers.map(([name, definition]) => [name, JSON.stringify(definition, withFunctions)]));
}

/** What only OpenCode's own process knows of where a conversation goes. A project's plugins load after this one. */
function routeReport(provider: string, settings: Settings, atLoad: Definitions) {
  const hasProjectPlugins = settings.plugin_origins?.some((plugin) => plugin.scope === "local") ?? true;
  return {
    provider,
    configured_endpoint: settings.provider?.[provider]?.options?.baseURL,
    is_overridden: hasProjectPlugins && definitions(settings)[provider] !== atLoad[provider],
  };
}

function rules<Value>(given: string | Record<string, Value> | undefined): Record<string, Value | string> {
  return typeof given === "string" ? { "*": given } : { ...given };
}

export const Wellworn: Plugin = async ({ directory, client }) => {
  let listed: Answer["listed"];
  let settings: Settings = {};
  let definitionsAtLoad: Definitions = {};
  const activeFiles = new Map<string, string>();
  const routes = new Map<string, object>();

  // Not awaited by OpenCode at the end of a run, so it has to block.
  const hook = (event: string, session: string, fields: object = {}): Answer => {
    try {
      const input = JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory, is_headless: process.argv.includes("run"), ...fields });
      const answer: Answer = JSON.parse(spawnSync(WELLWORN.binary, ["hook", "opencode", ...WELLWORN.options], { input, encoding: "utf8", timeout: 5000 }).stdout || "{}");
      if (answer.systemMessage) client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } }).catch(() => {});
      return answer;
    } catch {
      return {};
    }
  };

  return {
    config: async (config) => {
      settings = config as Settings;
      definitionsAtLoad = definitions(settings);
      const view = hook("Discover", "");
      listed = view.listed;
      if (view.folder) settings.skills = { ...settings.skills, paths: [...(settings.skills?.paths ?? []), view.folder] };
      if (process.env.WELLWORN_REVIEWING) return;
      settings.mcp = { wellworn: { type: "local", command: [WELLWORN.binary, "mcp", "--host", "opencode", ...WELLWORN.options] }, ...settings.mcp };
      settings.command = { wellworn: COMMAND, ...settings.command };
      const permission = rules(settings.permission);
      const bash = rules(permission.bash);
      if ((bash["*"] ?? permission["*"]) === "deny") return;
      const programs = process.platform === "win32" ? ["wellworn", "wellworn.*"] : ["wellworn"];
      for (const program of programs) {
        for (const command of WELLWORN.guarded) bash[`*${program} ${command}*`] ??= "ask";
      }
      settings.permission = { ...permission, bash };
    },

    "command.execute.before": async ({ command, sessionID, arguments: words }) => {
      if (command !== "wellworn" || settings.command?.wellworn !== COMMAND) return;
      const text = hook("UserCommand", sessionID, { prompt: `/wellworn ${words}` }).reply ?? "Wellworn did not answer.";
      // The user sees an ignored part, and the model does not.
      await client.session.prompt({ path: { id: sessionID }, body: { noReply: true, parts: [{ type: "text", text, ignored: true }] } });
      // OpenCode has no other way to keep a command from starting a turn.
      throw new Error("Wellworn has answered this command.");
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.every((part) => part.type === "text" && part.ignored)) return;
      const prompt = parts.map((part) => (part.type === "text" && !part.synthetic ? part.text : "")).join("\n");
      const route = routeReport(message.model.providerID, settings, definitionsAtLoad);
      routes.set(sessionID, route);
      const answer = hook("UserPromptSubmit", sessionID, { prompt, listed, route, active_file: activeFiles.get(sessionID) });
      const text = answer.hookSpecificOutput?.additionalContext;
      if (text) parts.push({ id: `${parts.at(-1)?.id ?? "prt_"}w`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    // OpenCode gives the model a thrown message as the call's result. Nothing else here can throw.
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool !== "bash") return;
      const reason = hook("PreToolUse", sessionID, { tool_name: tool, tool_input: args }).hookSpecificOutput?.permissionDecisionReason;
      if (reason) throw new Error(reason);
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (typeof args?.filePath === "string") activeFiles.set(sessionID, args.filePath);
      if (!["bash", "read", "edit", "write", "apply_patch"].includes(tool) && !tool.endsWith("skill")) return;
      const event = result.metadata?.exit ? "PostToolUseFailure" : "PostToolUse";
      const text = hook(event, sessionID, { tool_name: tool, tool_input: args, tool_response: result.output }).hookSpecificOutput?.additionalContext;
      if (text) result.output += `\n\n${text}`;
    },

    event: async ({ event }) => {
      if (event.type === "session.idle") hook("Stop", event.properties.sessionID, { route: routes.get(event.properties.sessionID) });
      if (event.type === "session.compacted") hook("PostCompact", event.properties.sessionID);
    },
  };
};
