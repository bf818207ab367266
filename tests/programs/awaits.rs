// SPDX-License-Identifier: GPL-2.0-or-later
// Two async functions, 3 to 1, that are inlined into a third.
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

static mut SINK: u64 = 0;

macro_rules! spin {
    ($count:expr) => {
        for i in 0..$count {
            unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), i) };
        }
    };
}

async fn parse() {
    spin!(450_000_000u64);
}

async fn store() {
    spin!(150_000_000u64);
}

async fn handle() {
    parse().await;
    store().await;
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn main() {
    let mut task: Pin<Box<dyn Future<Output = ()>>> = Box::pin(handle());
    let waker = Waker::from(Arc::new(Idle));
    assert!(task
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_ready());
}
