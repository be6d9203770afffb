//! Links the binary at a fixed address on Linux. Relocating the time zone and character set
//! tables of its libraries at every start would add a fifth to a search.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
