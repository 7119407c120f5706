use std::net::TcpListener;

use anyhow::{Context, Result};
use wellworn_server::{Config, PublicUrl};

use crate::app::App;
use crate::output;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7878";

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Where people reach the server through a proxy, such as https://skills.example.com
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let listener =
        TcpListener::bind(&args.listen).with_context(|| format!("cannot listen on {}", args.listen))?;
    if !listener.local_addr()?.ip().is_loopback() && args.public_url.is_none() {
        output::tell(
            "warning",
            "this is plain HTTP beyond loopback: put a TLS proxy in front, and pass its address as --public-url",
        );
    }
    let env = app.env.clone();
    let installation = app.installation().clone();
    let config = Config {
        public_url: args.public_url,
        open_store: Box::new(move || installation.connect()),
        variable: Box::new(move |name| env.get(name).map(str::to_owned)),
    };
    let served = wellworn_server::serve(listener, config, |address, invitation| {
        // With nobody reading, there are still requests to answer.
        let _ = match (app.options.json, &invitation) {
            (true, _) => output::json(&serde_json::json!({"url": address, "invitation": invitation})),
            (false, None) => output::line(format!("Listening on {address}")),
            (false, Some(link)) => {
                output::line(format!("Listening on {address}\nChoose the administrator's password at {link}"))
            }
        };
    });
    served.map_err(anyhow::Error::from_boxed)
}
