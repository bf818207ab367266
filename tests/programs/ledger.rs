/* SPDX-License-Identifier: GPL-2.0-or-later */
//! Spins in a generic trait method, whose symbol has a hash or a disambiguator.
mod books {
    pub trait Audit {
        fn audit(&self) -> u64;
    }

    pub struct Ledger<T>(pub T);

    #[inline(always)]
    fn step(value: u64) -> u64 {
        std::hint::black_box(value) ^ 5
    }

    impl<T: Copy + Into<u64>> Audit for Ledger<T> {
        #[inline(never)]
        fn audit(&self) -> u64 {
            (0..self.0.into()).map(step).sum()
        }
    }
}

fn main() {
    use books::Audit;
    std::hint::black_box(books::Ledger(std::hint::black_box(200_000_000u32)).audit());
}
