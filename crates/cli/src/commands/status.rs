use anyhow::Result;
use wellworn_core::text::count;

use crate::app::App;
use crate::output;

pub fn run(app: &App) -> Result<()> {
    let workspace = app.workspace()?;
    let totals = wellworn_core::service::status::totals(&workspace)?;
    super::hint_at_link(&workspace)?;
    if app.options.json {
        return output::json(&totals);
    }
    let waiting = if totals.pending > 0 {
        format!("\n{} waiting: `wellworn pending`", count(totals.pending, "proposal"))
    } else {
        String::new()
    };
    output::line(format!("{}\n{}{waiting}", totals.line(), totals.cost_line()))
}
