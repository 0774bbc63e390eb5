fn main() {
    // Wasmer's signal handlers and thread pools outlive every state, and would
    // run unmapped code if the host could unload the library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
