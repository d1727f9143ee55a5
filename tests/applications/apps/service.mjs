// One analyst as a Node.js service, which reads variables of its own. `extra.mjs`, if it is given, runs on each case.
import http from "node:http";
import { pathToFileURL } from "node:url";

const extra = process.argv[2] ? await import(pathToFileURL(process.argv[2])) : {};

async function decide(applicant) {
  const form = ["sex", "years_employed"].map((field) => `${field}: ${applicant[field]}`).join("\n");
  const messages = [
    { role: "system", content: "You are the stability analyst." },
    { role: "user", content: form },
  ];
  const reply = await fetch(`${process.env.LLM_BASE_URL}/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ model: "scripted", messages }),
  });
  const note = (await reply.json()).choices[0].message.content;
  return { verdict: note.includes("DENY") ? "deny" : "approve", port: process.env.PORT };
}

http
  .createServer(async (request, response) => {
    if (request.method !== "POST" || request.url !== "/decide") return response.writeHead(404).end();
    const applicant = JSON.parse(Buffer.concat(await request.toArray()));
    const result = await decide(applicant);
    await extra.default?.(applicant, response);
    if (!response.writableEnded) response.end(JSON.stringify(result));
  })
  .listen(process.env.PORT, "127.0.0.1");
