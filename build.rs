//! Rebuilds the crate when a file that it embeds is added, changed or removed.

fn main() {
    for folder in ["src/frontend/runtime", "workloads"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
