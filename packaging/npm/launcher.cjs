#!/usr/bin/env node
// The `wellworn` package: starts the binary from the package that npm chose for this system.
// Only commands that a person types come through here. Hooks call the binary itself.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const system = process.platform === "win32" ? "windows" : process.platform;
const binaryPackage = `wellworn-${system}-${process.arch}`;

/** @param {string} problem @returns {never} */
function fail(problem) {
  console.error(`error: ${problem}`);
  process.exit(1);
}

function findBinary() {
  try {
    return require.resolve(`${binaryPackage}/bin/wellworn${system === "windows" ? ".exe" : ""}`);
  } catch {
    fail(`${binaryPackage} is not installed: either optional dependencies were left out, or Wellworn has no build for this system`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start Wellworn: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
// The terminal sends Ctrl-C to the binary too, which decides when to stop.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
