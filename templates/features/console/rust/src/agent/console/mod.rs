//! The console: one page that the service serves, and that `show --html` writes with a run inside.

use anyhow::Result;
use serde_json::Value;

use super::parts::Parts;
use super::text::random_id;

const PAGE: &str = include_str!("page.html");

pub fn plug_in(parts: &mut Parts) -> Result<()> {
    parts.page = Some(page);
    Ok(())
}

/// With a null `run`, the page asks the service that it came from.
fn page(run: &Value) -> String {
    // With no `<` in it, no text of the run can end the element that holds it.
    let json = run.to_string().replace('<', "\\u003c");
    // Only the page's own script and style bear the nonce, so the browser allows no other.
    let page = PAGE.replace("__NONCE__", &(random_id() + &random_id()));
    page.replacen("\"__RUN__\"", &json, 1)
}
