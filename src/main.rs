/// The system's allocator makes an import a fifth slower, as its threads hand buffers to each other.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    personal_hub::cli::main()
}
