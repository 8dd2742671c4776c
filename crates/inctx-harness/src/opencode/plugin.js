export const Inctx = async ({ client, directory }) => {
  const send = async (event, session, rest) => {
    const answer = await relay({ event, session, cwd: directory, ...rest });
    if (answer.notice) {
      if (!process.stderr.isTTY || process.argv.includes("run")) console.error(answer.notice);
      client.tui.showToast({ body: { message: answer.notice, variant: "warning" } }).catch(() => {});
    }
    return answer;
  };
  // A session's start text is the same in every request, so the provider's cache holds.
  const starts = new Map();
  // The harness does not wait for `event`, so the next request does.
  const compactions = new Map();
  // An agent that the user has stopped is not sent back. One that is goes on with the same agent and model.
  const interrupted = new Set();
  const speakers = new Map();
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!starts.has(sessionID)) starts.set(sessionID, send("start", sessionID, { can_add: true }));
      const { context } = await starts.get(sessionID);
      if (context) system.push(context);
      await compactions.get(sessionID);
      await send("request", sessionID);
    },
    event: async ({ event }) => {
      const session = event.properties?.sessionID;
      if (event.type === "session.compacted") compactions.set(session, send("compact", session));
      const { id, parentID } = event.properties?.info ?? {};
      if (event.type === "session.created" && parentID) await send("spawn", id, { parent: parentID });
      if (event.type === "session.error") interrupted.add(session);
      if (event.type === "session.idle" && !interrupted.delete(session)) {
        const { block } = await send("finish", session, { can_send_back: !process.argv.includes("run") });
        const parts = [{ type: "text", text: block }];
        if (block) await client.session.promptAsync({ path: { id: session }, body: { ...speakers.get(session), parts } });
      }
    },
    "chat.message": async ({ sessionID, agent, model }, { parts }) => {
      speakers.set(sessionID, { agent, model });
      interrupted.delete(sessionID);
      if (starts.has(sessionID)) await send("prompt", sessionID, { prompt: parts.map((part) => part.text) });
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { deny } = await send("before", sessionID, { tool, call: callID, arguments: args });
      if (deny) throw new Error(deny);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const can_add = typeof result?.output === "string";
      const failed = Boolean(result?.metadata?.exit);
      const output = tool === "bash" ? result?.output : undefined;
      const { context } = await send("after", sessionID, { tool, arguments: args, can_add, failed, output });
      if (context) result.output += `\n\n${context}`;
    },
  };
};
