// An attachment, and a file that the scope's later turns see. It needs no server.
import { FileNotFound, type Turn } from "houston";
import { runAgent } from "houston/testing";

async function notes(turn: Turn) {
  let kept = await turn.files.readText("NOTES.md").catch((error: unknown) => {
    if (error instanceof FileNotFound) return "";
    throw error;
  });
  for (const attachment of turn.attachments) kept += new TextDecoder().decode(await attachment.read());
  await turn.files.write("NOTES.md", kept);
  return kept;
}

const first = await runAgent(notes, { attachments: [{ name: "monday.txt", content: "Milk. " }] });
const second = await runAgent(notes, { files: first.files, attachments: [{ name: "tuesday.txt", content: "Eggs." }] });
console.log(second.result);
