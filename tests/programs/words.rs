/* SPDX-License-Identifier: GPL-2.0-or-later */
//! Counts and sorts words on two threads, for argv[1] milliseconds in all.
use std::collections::HashMap;
use std::time::{Duration, Instant};

fn count_words(duration: Duration) -> usize {
    let start = Instant::now();
    let mut total = 0;
    while start.elapsed() < duration {
        let mut counts: HashMap<String, u32> = HashMap::new();
        for i in 0..5000u32 {
            *counts.entry(format!("{:x}", i * 7919 % 1009)).or_default() += 1;
        }
        let mut words: Vec<_> = counts.into_iter().collect();
        words.sort();
        total += words.len();
    }
    total
}

fn main() {
    let milliseconds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let half = Duration::from_millis(milliseconds / 2);
    let other = std::thread::spawn(move || count_words(half)).join().unwrap();
    println!("{}", other + count_words(half));
}
