"""The kinds of *finding*: a note or a warning that comes with a result, and does not stop the work.

Each member is a tuple of the code that programs match, the level, what the finding means, and usually what to
do about it. The manual lists these. A member's `finding(detail)` makes one finding, worded for its case.
"""

from bolddriver_answers.findings import FindingCode


class TrainingFinding(FindingCode):
    """On a job, a sweep or a model."""

    TASK = "task", "info", "Whole numbers were taken for classes, or for amounts.", "Set `task`."
    COLUMN_LEFT_OUT = "column_left_out", "info", "A column is not an input.", "List it in `inputs`."
    ROWS_LEFT_OUT = (
        "rows_left_out",
        "info",
        "Rows have no target or a weight of 0, and were left out.",
        "Fill it in.",
    )
    UNUSED_CLASS_WEIGHT = (
        "unused_class_weight",
        "warning",
        "`class_weights` names a class that the rows lack, so that weight has no effect.",
        "Check its spelling.",
    )
    MANY_ROWS_LEFT_OUT = (
        "many_rows_left_out",
        "warning",
        "A tenth of the file's rows or more have no target, or were taken for totals or comments.",
        "Fill in the targets, or set the reading option that it names.",
    )
    NEW_COLUMNS = (
        "new_columns",
        "info",
        "The table has columns that neither the spec nor the model in `init_from` mentions.",
        "List them in `inputs` or in `ignore`.",
    )
    WORDS_IN_TARGET = (
        "words_in_target",
        "warning",
        "A regression leaves out the rows whose target is a word.",
        "Give them a number, or set `task`.",
    )
    SCREENED = (
        "screened",
        "info",
        "The model does without columns that show no bearing on the target.",
        "Set `network.screening` to `never`.",
    )
    TRAINED_LONGER = (
        "trained_longer",
        "info",
        "The first round was still gaining, and a longer one did better.",
        "Set `epochs` for a single round.",
    )
    HUGE_TARGETS = (
        "huge_targets",
        "warning",
        "A few targets lie far beyond all others, and were pulled in for training.",
        "Correct them. If they are real, set `scaling.target` to `log` or `standard`.",
    )
    RARE_CATEGORIES = (
        "rare_categories",
        "info",
        "The network tells only a column's commonest values apart.",
        "Use the `tabular` network.",
    )
    NO_EARLY_STOPPING = (
        "no_early_stopping",
        "info",
        "`callbacks` has no early stopping.",
        "Add `early_stopping` to it.",
    )
    NO_VALIDATION = (
        "no_validation",
        "warning",
        "No rows could be held out, so the metrics flatter the model.",
        "Evaluate it on other rows.",
    )
    SEEN_ROWS = (
        "seen_rows",
        "warning",
        "Too few rows are known to be new to the model in `init_from`, so there is no validation score.",
        "Evaluate the model on rows that neither has seen.",
    )
    NEW_ROWS = "new_rows", "info", "Only rows that are new to the model in `init_from` were held out."
    REPEATED_ROWS = (
        "repeated_rows",
        "warning",
        "Rows of the validation data set are training rows too, and were left out of its score.",
        "Split the data anew.",
    )
    TIME_ORDER = (
        "time_order",
        "info",
        "The target moves with a date, so the latest rows judge the model.",
        "Set `validation.folds` for random folds.",
    )
    MILESTONE_DATE = (
        "milestone_date",
        "info",
        "The target moves with a date such as that of birth or hiring, and rows were held out at random.",
        "Set `validation.order_by` if new rows will have later dates.",
    )
    RANDOM_SPLIT_IN_TIME = (
        "random_split_in_time",
        "warning",
        "The target moves with a date, but rows were held out at random.",
        "Set `validation.order_by`.",
    )
    NEW_ENTITIES = (
        "new_entities",
        "info",
        "The rows of each customer, patient or product share their target, so the score is for new ones.",
        "Set `validation.folds` for random folds.",
    )
    SPLIT_ENTITIES = (
        "split_entities",
        "warning",
        "The rows of each customer, patient or product share their target, but the split parts them.",
        "Set `validation.group_by`.",
    )
    LOOKUP = (
        "lookup",
        "info",
        "The model keeps the targets of the entities or rows that it has seen. So do its downloads.",
        "Set `lookup` to false.",
    )
    CLASSES_LEFT_OUT = (
        "classes_left_out",
        "warning",
        "The validation data set has a class that training lacks, and the score leaves its rows out.",
        "Add that class to the training data.",
    )
    LATE_CLASSES = (
        "late_classes",
        "warning",
        "The latest rows have a class that no earlier row has, which spoils the score.",
        "If the order means nothing, set `validation.folds`.",
    )
    REFITTED = (
        "refitted",
        "info",
        "The model was trained again on all rows, after validation had judged its like.",
        "Set `validation.refit` to false.",
    )
    NOT_REFITTED = (
        "not_refitted",
        "warning",
        "The refit did not finish, so the model has not learned from the validation rows.",
        "Let the job run to its end.",
    )
    TREND = (
        "trend",
        "info",
        "The target has a steady trend, which the model follows past the last training row.",
        "Set `trend` to false.",
    )
    CALIBRATED = (
        "calibrated",
        "info",
        "The probabilities were too sure or too unsure of the held-out rows, and were mended.",
        "Set `calibrate` to false.",
    )
    LEAK = (
        "leak",
        "warning",
        "One input alone all but gives the target away: data leakage, unless it is known in time.",
        "List it in `ignore`.",
    )
    NO_BETTER_THAN_GUESSING = (
        "no_better_than_guessing",
        "warning",
        "The model has learned next to nothing.",
        "Check the target and the inputs, or use the default recipe.",
    )
    BLEW_UP = "blew_up", "warning", "The model is from before training diverged.", "Lower the learning rate."
    RATE_STILL_CLIMBING = (
        "rate_still_climbing",
        "warning",
        "Training ended before the bold driver had raised the rate far enough.",
        "Start from a higher `learning_rate`.",
    )
    OPTIMISTIC_SCORE = (
        "optimistic_score",
        "info",
        "The rows that scored a sweep's best trial also chose it.",
        "Evaluate its model on other rows.",
    )
    SHORT_BUDGET = (
        "short_budget",
        "warning",
        "The `time_budget` ran out before the job's first networks had finished training.",
        "Give it more time, or leave it out.",
    )
    BLENDED = "blended", "info", "How many of the candidates that the `time_budget` tried are in the model."
    STARTED_AGAIN = "started_again", "info", "The checkpoint could not be used, so training began anew."
    NO_WORKER = "no_worker", "info", "No worker that could take it is ready.", "Run `bolddriver worker`."


class InputFinding(FindingCode):
    """On rows that are given to a trained model."""

    UNWEIGHTED = (
        "unweighted",
        "warning",
        "The data set lacks the model's column of `row_weights`, so each row counted once.",
        "Add that column.",
    )
    EVALUATED_ON_TRAINING_ROWS = (
        "evaluated_on_training_rows",
        "warning",
        "The model was trained on rows that it is scored on, which flatters it.",
        "Evaluate it on rows that it has not seen.",
    )
    UNKNOWN_CLASSES = (
        "unknown_classes",
        "warning",
        "Rows are of a class that the model lacks, and count as wrong.",
        "Check their spelling, or train again.",
    )
    CHANGED_SCALE = (
        "changed_scale",
        "warning",
        "A column's numbers are far larger or smaller than in training.",
        "Give them in training's unit, or train again.",
    )
    EMPTY_COLUMN = (
        "empty_column",
        "warning",
        "A column is empty far more often than in training.",
        "Fill it in, or train without it.",
    )
    FEW_ROWS_FOR_DRIFT = "few_rows_for_drift", "info", "With so few rows, only a large drift can show."
    COARSE_DRIFT = (
        "coarse_drift",
        "warning",
        "The model is from 0.1.0 and its training data set is gone, so most drift cannot show.",
        "Train it again.",
    )
    UNSEEN_CATEGORIES = "unseen_categories", "info", "A column has a few values that training never saw."
    MANY_UNSEEN_CATEGORIES = (
        "many_unseen_categories",
        "warning",
        "Many of a column's rows have values that training never saw.",
        "Check their spelling, or train again.",
    )


class AliasFinding(FindingCode):
    """On a promotion or a rollback."""

    NEW_INPUTS = (
        "new_inputs",
        "warning",
        "The alias's model needs columns that the one before did not.",
        "Have its callers send them, or roll back.",
    )
    OTHER_INPUTS = (
        "other_inputs",
        "warning",
        "The alias's model reads an input as another type, or in another notation, than the one before.",
        "Have its callers send it in the new way, or roll back.",
    )
    OTHER_ANSWERS = (
        "other_answers",
        "warning",
        "The alias's model has another target, task or classes than the one before, or fewer fields.",
        "Check what its callers expect, or roll back.",
    )
    COMPARED_ON_TRAINING_ROWS = (
        "compared_on_training_rows",
        "warning",
        "A model was trained on rows of the data set in `if_better_on`.",
        "Compare on rows that neither has seen.",
    )
    TRAINING_ROWS_UNKNOWN = (
        "training_rows_unknown",
        "info",
        "It cannot be told whether a model was trained on those rows, as with a model of 0.1.0.",
    )
    NOTHING_TO_COMPARE = (
        "nothing_to_compare",
        "info",
        "The alias is new, so `if_better_on` had no model to beat.",
    )


class HeldOutFinding(FindingCode):
    """On a model's curves."""

    FEW_HELD_OUT_ROWS = (
        "few_held_out_rows",
        "warning",
        "Too few held-out rows stand behind a threshold.",
        "Hold every row out once with `validation.folds`, or train on more.",
    )
    POSITIVE_IS_MAJORITY = (
        "positive_is_majority",
        "warning",
        "The recall or precision is that of the second class, which most rows are.",
        "Name the class to flag as `positive`.",
    )
    WEIGHTED_TRAINING = (
        "weighted_training",
        "info",
        "`class_weights` may have skewed the probabilities.",
        "For calibrated probabilities, train without them and choose a `threshold`.",
    )
