//! Lists the repository's recipes, suites and checksums, for the binary to carry as its catalogue.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?)
        .join("../..")
        .canonicalize()?;
    let mut listing = String::from("&[\n");
    for folder in ["benchmarks", "checksums", "engines", "images", "suites"] {
        let folder = root.join(folder);
        println!("cargo::rerun-if-changed={}", folder.display());
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| !entry.path().join("CACHEDIR.TAG").exists()) {
            let path = entry?.into_path();
            if path.is_file() {
                writeln!(
                    listing,
                    "({:?}, include_bytes!({path:?})),",
                    path.strip_prefix(&root)?
                )?;
            }
        }
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("catalogue.rs"),
        listing + "]",
    )?;
    Ok(())
}
