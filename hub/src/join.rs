use std::thread::ScopedJoinHandle;

/// Waits for a thread's result. If the thread panicked, so does the caller.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
