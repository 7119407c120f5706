//! Tests that start database servers and mount file systems. `.ci/run` installs what they need.

mod folders;
mod postgres;

use std::process::Command;

use wellworn_testkit::{Home, RunOutput};

const BINARY: &str = env!("CARGO_BIN_EXE_wellworn");

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[track_caller]
fn succeed(command: &mut Command) -> RunOutput {
    let output = RunOutput::from(command.output().unwrap());
    assert_eq!(output.code, Some(0), "{command:?}:\n{}{}", output.out, output.err);
    output
}

fn add_skill(home: &Home, name: &str) {
    let text = format!("---\nname: {name}\ndescription: Use for {name}.\n---\nRun `make {name}`.\n");
    home.ok(&["new", name, "--file", &home.write("input.md", text)]);
}
