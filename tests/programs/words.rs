/* SPDX-License-Identifier: GPL-2.0-or-later */
//! Counts and sorts words on two threads, argv[1] times in all.
use std::collections::HashMap;

fn count_words(rounds: u32) -> usize {
    let mut total = 0;
    for _ in 0..rounds {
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
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let half = rounds / 2;
    let other = std::thread::spawn(move || count_words(half))
        .join()
        .unwrap();
    println!("{}", other + count_words(half));
}
