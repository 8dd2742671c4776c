export default function (pi) {
  const send = async (event, context, rest) => {
    const answer = await relay({ event, session: context.sessionManager.getSessionId(), cwd: context.cwd, ...rest });
    if (answer.notice && context.hasUI) context.ui.notify(answer.notice, "warning");
    else if (answer.notice) console.error(answer.notice);
    return answer;
  };
  const message = (content) => ({ customType: "inctx", content, display: false });

  // Pi has read its files by now, and text can be added only with the first prompt.
  pi.on("session_start", async (_, context) => void (await send("start", context)));
  pi.on("before_agent_start", async (_, context) => {
    const answer = await send("prompt", context, { can_add: true });
    if (answer.context) return { message: message(answer.context) };
  });
  pi.on("turn_start", async (_, context) => void (await send("request", context)));
  pi.on("session_compact", async (_, context) => {
    const answer = await send("compact", context, { can_add: true });
    if (answer.context) pi.sendMessage(message(answer.context));
  });
  pi.on("agent_before_settle", async ({ entries }, context) => {
    const { block } = await send("finish", context, { can_send_back: true });
    if (block) return { entries: [...entries, { type: "custom_message", ...message(block) }], continue: true };
  });
  pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    // A program that drives Pi may never answer a question.
    const can_ask = context.hasUI && process.stdin.isTTY === true;
    const call = { tool: toolName, call: toolCallId, arguments: input, can_ask };
    const { deny, ask } = await send("before", context, call);
    if (deny) return { block: true, reason: deny };
    if (ask && !(await context.ui.confirm("Allow this?", ask))) return { block: true, reason: `Not approved. ${ask}` };
  });
  pi.on("tool_result", async ({ toolName, input, content, isError }, context) => {
    const output = toolName === "bash" ? content.map((part) => part.text) : undefined;
    const answer = await send("after", context, { tool: toolName, arguments: input, can_add: true, failed: isError, output });
    if (answer.context) return { content: [...content, { type: "text", text: answer.context }] };
  });
}
