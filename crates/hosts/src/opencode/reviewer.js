// Loaded only by the reviewer, after every other plugin.
const EFFORTS = [];

export const WellwornReviewer = async () => ({
  // OpenCode would start each MCP server, even for an agent that may call none.
  config: async (config) => {
    config.mcp = {};
  },
  // Each model has variants of its own, and `--variant` passes over one that it lacks.
  "chat.params": async ({ model }, request) => {
    const nearest = EFFORTS.find((effort) => model.variants?.[effort]);
    if (nearest) Object.assign(request.options, model.variants[nearest]);
  },
});
