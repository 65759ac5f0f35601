//! The token ceiling: a request reserves its worst case before it leaves, and settles after.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cache reads and writes included.
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

// Saturating, because the figures come from a server.
impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

type Observer = Box<dyn Fn(u64) + Send>;

/// The accounts of one run. They share a lock, so that reserving is atomic across workers.
#[derive(Default)]
struct Book {
    /// The run's own account comes first.
    accounts: Vec<Account>,
    /// Reserved by requests in flight.
    outstanding: u64,
    overbilled: Option<String>,
    observer: Option<Observer>,
}

struct Account {
    budget: u64,
    /// Neither spent, reserved nor given to a share.
    left: u64,
    spent: Usage,
    parent: Option<usize>,
}

impl Book {
    fn open(&mut self, budget: u64, parent: Option<usize>) -> usize {
        self.accounts.push(Account {
            budget,
            left: budget,
            spent: Usage::default(),
            parent,
        });
        self.accounts.len() - 1
    }

    fn notify(&self) {
        if let Some(observer) = &self.observer {
            let spent = self.accounts[0].spent.total();
            observer(spent.saturating_add(self.outstanding));
        }
    }
}

/// A budget of tokens. Clones draw on the same one.
#[derive(Clone)]
pub struct Ledger(Arc<Handle>);

struct Handle {
    book: Arc<Mutex<Book>>,
    account: usize,
    /// Keeps the parent open until this share has paid back into it.
    _parent: Option<Ledger>,
}

impl Handle {
    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let accounts = &mut self.book().accounts;
        if let Some(parent) = accounts[self.account].parent {
            accounts[parent].left += std::mem::take(&mut accounts[self.account].left);
        }
    }
}

impl Ledger {
    pub fn new(budget: u64) -> Self {
        let mut book = Book::default();
        Self(Arc::new(Handle {
            account: book.open(budget, None),
            book: Arc::new(Mutex::new(book)),
            _parent: None,
        }))
    }

    /// Tells `observer` what the run may have cost, before each request leaves and after it.
    pub fn observe(&self, observer: impl Fn(u64) + Send + 'static) {
        self.0.book().observer = Some(Box::new(observer));
    }

    /// Carves out up to `tokens`. What the share has not spent comes back when it is dropped.
    pub fn share(&self, tokens: u64) -> Self {
        let mut book = self.0.book();
        let left = &mut book.accounts[self.0.account].left;
        let tokens = tokens.min(*left);
        *left -= tokens;
        Self(Arc::new(Handle {
            account: book.open(tokens, Some(self.0.account)),
            book: self.0.book.clone(),
            _parent: Some(self.clone()),
        }))
    }

    /// `None` if `worst_case` does not fit, or the run was overbilled.
    pub fn reserve(&self, worst_case: Usage) -> Option<Reservation> {
        let mut book = self.0.book();
        let left = book.accounts[self.0.account].left;
        if book.overbilled.is_some() || worst_case.total() > left {
            return None;
        }
        book.accounts[self.0.account].left -= worst_case.total();
        book.outstanding += worst_case.total();
        book.notify();
        Some(Reservation {
            ledger: self.clone(),
            reserved: worst_case,
            charge: worst_case,
        })
    }

    pub fn budget(&self) -> u64 {
        self.0.book().accounts[self.0.account].budget
    }

    pub fn left(&self) -> u64 {
        self.0.book().accounts[self.0.account].left
    }

    /// What this ledger and its shares were charged.
    pub fn spent(&self) -> Usage {
        self.0.book().accounts[self.0.account].spent
    }

    /// Set once a server bills above a reservation. No ledger of the run reserves after that.
    pub fn overbilled(&self) -> Option<String> {
        self.0.book().overbilled.clone()
    }
}

/// Tokens held for one request. Dropped without being settled, it is charged in full.
#[must_use]
pub struct Reservation {
    ledger: Ledger,
    reserved: Usage,
    charge: Usage,
}

impl Reservation {
    pub fn settle(mut self, billed: Usage) {
        self.charge = billed;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let (reserved, billed) = (self.reserved.total(), self.charge.total());
        let mut book = self.ledger.0.book();
        book.outstanding -= reserved;
        book.accounts[self.ledger.0.account].left += reserved.saturating_sub(billed);
        let mut next = Some(self.ledger.0.account);
        while let Some(account) = next {
            book.accounts[account].spent += self.charge;
            next = book.accounts[account].parent;
        }
        if billed > reserved {
            let error = format!("the server billed {billed} tokens where {reserved} were reserved");
            book.overbilled.get_or_insert(error);
        }
        book.notify();
    }
}
