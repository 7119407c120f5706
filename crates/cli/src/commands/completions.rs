//! `completions` and `man`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "wellworn", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn man() -> Result<()> {
    let mut command = crate::Cli::command().disable_help_subcommand(true);
    let mut out = std::io::stdout();
    command.build();
    clap_mangen::Man::new(command.clone()).render(&mut out)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        writeln!(out, ".SH \"WELLWORN {}\"\n.nf", subcommand.get_name().to_uppercase())?;
        let help = subcommand
            .clone()
            .mut_args(|option| if option.is_global_set() { option.hide(true) } else { option })
            .render_help()
            .to_string();
        help.lines().try_for_each(|line| writeln!(out, "\\&{}", line.replace('\\', "\\e")))?;
        writeln!(out, ".fi")?;
    }
    Ok(())
}
