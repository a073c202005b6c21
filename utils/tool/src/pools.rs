//! An allocator for a short process that makes many small blocks.
//!
//! Each thread keeps a list of free blocks for each power of two, and cuts new ones from a chunk of the system's heap.
//! A list is a few instructions where `malloc` is over a hundred, and a vector that grows within its power of two stays
//! where it is. Chunks are never given back, so this is no allocator for a library or a server.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// The size and the alignment of the smallest block.
const GRAIN: usize = 16;
const CLASSES: usize = 11;
const LARGEST: usize = GRAIN << (CLASSES - 1);
const CHUNK: Layout = Layout::new::<[u128; 1 << 15]>();
const _: () = assert!(CHUNK.align() <= GRAIN && CHUNK.size() >= LARGEST);

struct Local {
    /// The first free block of each class. A free block holds the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    chunk: Cell<*mut u8>,
    /// The bytes at the start of the chunk that are still uncut.
    left: Cell<usize>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { free: [const { Cell::new(null_mut()) }; CLASSES], chunk: Cell::new(null_mut()), left: Cell::new(0) }
    };
}

/// For `#[global_allocator]`.
pub struct Pools;

/// `None` if the system's allocator serves the layout.
#[inline]
fn class(size: usize, align: usize) -> Option<usize> {
    (size <= LARGEST && align <= CHUNK.align()).then(|| (size.max(GRAIN).next_power_of_two() / GRAIN).ilog2() as usize)
}

impl Local {
    /// Cuts from the end, since the first chunk begins in the heap's few small pages and goes on in a huge one.
    #[inline]
    fn cut(&self, size: usize) -> *mut u8 {
        if self.left.get() < size {
            // SAFETY: the layout is not empty.
            let chunk = unsafe { System.alloc(CHUNK) };
            if chunk.is_null() {
                return chunk;
            }
            self.chunk.set(chunk);
            self.left.set(CHUNK.size());
        }
        self.left.set(self.left.get() - size);
        self.chunk.get().wrapping_add(self.left.get())
    }
}

// SAFETY: a block of a class is a multiple of `GRAIN` from the start of a chunk that is never freed, and it is either
// with one owner or in one thread's list. The same layout always leads to the same class, or to the system.
unsafe impl GlobalAlloc for Pools {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        let Some(class) = class(layout.size(), layout.align()) else { return unsafe { System.alloc(layout) } };
        LOCAL.with(|local| {
            let block = local.free[class].get();
            if block.is_null() {
                return local.cut(GRAIN << class);
            }
            // SAFETY: `dealloc` wrote the link.
            local.free[class].set(unsafe { block.cast::<*mut u8>().read() });
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from where its layout leads, and one of ours has room for a link.
        unsafe {
            match class(layout.size(), layout.align()) {
                Some(class) => LOCAL.with(|local| block.cast::<*mut u8>().write(local.free[class].replace(block))),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a valid layout. The blocks are apart, and both hold what is copied.
        unsafe {
            match (class(layout.size(), layout.align()), class(size, layout.align())) {
                (None, None) => System.realloc(block, layout, size),
                (old, new) if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes() {
        let layouts = (0..3000).map(|n| Layout::from_size_align(1 + n * n % 20_000, 1 << (n % 7)).unwrap());
        // SAFETY: each block is used within its current layout, and freed once.
        unsafe {
            let fill = |(layout, mark): (Layout, usize)| {
                let block = Pools.alloc(layout);
                block.write_bytes(mark as u8, layout.size());
                let size = 1 + mark * 31 % 20_000;
                (Pools.realloc(block, layout, size), layout, size, mark as u8)
            };
            for (block, old, size, mark) in layouts.zip(0..).map(fill).collect::<Vec<_>>() {
                assert!(block.addr().is_multiple_of(old.align()));
                assert!(std::slice::from_raw_parts(block, size.min(old.size())) == vec![mark; size.min(old.size())]);
                Pools.dealloc(block, Layout::from_size_align(size, old.align()).unwrap());
            }
        }
    }
}
