//! `etalon run`, `report` and `doctor`.
