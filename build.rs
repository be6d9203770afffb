//! Links the binary at a fixed address on Linux. Relocating the time zone and character set
//! tables of its libraries at every start would take as long as a search does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
