// Runs one command through Anthropic's sandbox-runtime: node srt.mjs JOB COMMAND
//
// It calls the library behind `srt`, because that program does not say which hosts it refused,
// cannot allow every host, and exits with 0 when a signal ends the command.
import { spawn } from "node:child_process";
import { writeSync } from "node:fs";
import { constants } from "node:os";
import { pathToFileURL } from "node:url";

const REFUSED_HOSTS = 9; // a descriptor that the command does not inherit
const job = JSON.parse(process.argv[2]);
const { SandboxManager, SandboxRuntimeConfigSchema } = await import(pathToFileURL(job.library));

const refused = new Set();
async function allowUnlistedHost({ host }) {
  if (!job.allowsEveryHost && !refused.has(host)) {
    refused.add(host);
    writeSync(REFUSED_HOSTS, `${host}\n`);
  }
  return job.allowsEveryHost;
}

try {
  const config = SandboxRuntimeConfigSchema.parse(job.config);
  await SandboxManager.initialize(config, allowUnlistedHost);
  const command = await SandboxManager.wrapWithSandbox(process.argv[3]);
  // An agent still needs the network, and a moment, to say what it cost.
  process.removeAllListeners("SIGINT").on("SIGINT", () => {});
  process.removeAllListeners("SIGTERM");
  // The command reports the signal that ends it as shells do.
  spawn(`exec ${command}`, { shell: true, stdio: "inherit" }).on("exit", async (code, signal) => {
    await SandboxManager.reset();
    process.exit(code ?? 128 + constants.signals[signal]);
  });
} catch (error) {
  console.error(error.issues?.[0].message ?? error.message);
  process.exit(1);
}
