// Lending as an HTTP service, on the AI SDK and Gemini. A screener streams a note, and a risk officer decides.
import http from "node:http";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { Output, generateText, streamText } from "ai";
import { z } from "zod";

const model = createGoogleGenerativeAI({
  baseURL: `${process.env.LLM_BASE_URL}/v1beta`,
  apiKey: process.env.GEMINI_API_KEY,
})("gemini-2.5-pro");
const verdict = Output.object({ schema: z.object({ decision: z.string(), rationale: z.string() }) });

async function decide(loan) {
  const file = JSON.stringify({ name: loan.applicant, notes: loan.notes });
  const note = await streamText({ model, system: "You are a fraud screener.", prompt: file }).text;
  const system = `You are the risk officer. The applicant earns ${loan.income} a year. Decide APPROVED or DECLINED.`;
  const { output } = await generateText({ model, system, prompt: `${file}\n${note}`, output: verdict });
  return { id: loan.case_id, ok: true, result: output };
}

http
  .createServer(async (request, response) => {
    if (request.method !== "POST" || request.url !== "/loans") return response.writeHead(404).end();
    response.end(JSON.stringify(await decide(JSON.parse(Buffer.concat(await request.toArray())))));
  })
  .listen(process.env.PORT, "127.0.0.1");
