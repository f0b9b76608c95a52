//! As holders.c does, for Rust's Mutex.
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const WAITERS: usize = 5;

#[inline(never)]
fn hold_rust(waited: &Mutex<Duration>, meeting: &Barrier) {
    let guard = waited.lock().unwrap();
    meeting.wait();
    thread::sleep(Duration::from_millis(400));
    drop(guard);
    meeting.wait();
}

#[inline(never)]
fn wait_rust(waited: &Mutex<Duration>, meeting: &Barrier) {
    meeting.wait();
    let began = Instant::now();
    let mut guard = waited.lock().unwrap();
    *guard += began.elapsed();
    drop(guard);
    meeting.wait();
}

fn main() {
    let (waited, meeting) = (&Mutex::new(Duration::ZERO), &Barrier::new(WAITERS + 1));
    thread::scope(|scope| {
        for number in 0..=WAITERS {
            let step = if number == 0 { hold_rust } else { wait_rust };
            scope.spawn(move || (0..8).for_each(|_| step(waited, meeting)));
        }
    });
    println!("rust {}", waited.lock().unwrap().as_nanos());
}
