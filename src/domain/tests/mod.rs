//! Tests of the rules, on books that hold everything.
