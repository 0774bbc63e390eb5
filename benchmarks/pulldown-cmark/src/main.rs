//! Renders the workload as HTML, with the extensions that code hosts enable.

use etalon_driver::{checksum, measure, read_workload};
use pulldown_cmark::{Options, Parser, html};

fn main() {
    let markdown = read_workload();
    let options = Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS;

    let rendered = measure(|| {
        let mut rendered = String::with_capacity(2 * markdown.len());
        html::push_html(&mut rendered, Parser::new_ext(&markdown, options));
        rendered
    });

    println!(
        "{} bytes of Markdown to {} of HTML, checksum {:016x}",
        markdown.len(),
        rendered.len(),
        checksum(rendered.bytes())
    );
}
