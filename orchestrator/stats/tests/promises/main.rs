//! What the verdicts promise, on worked examples and in simulation.

mod examples;
mod simulation;
mod symptoms;
