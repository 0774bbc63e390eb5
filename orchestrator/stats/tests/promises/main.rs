//! What verdicts and shifts promise, on worked examples and in simulation.

mod examples;
mod series;
mod shifts;
mod simulation;
mod symptoms;
