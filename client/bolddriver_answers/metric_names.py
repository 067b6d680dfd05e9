"""What the command line and the report call each field of `Metrics`, in the order that they show them."""

METRICS = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "log_rmse": "RMSE of logs",
    "poisson_deviance": "Poisson deviance",
    "tweedie_deviance": "Tweedie deviance",
    "scaled_error": "scaled error",
    "balance": "predicted / actual total",
}
