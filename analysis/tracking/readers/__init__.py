"""One reader per tracker."""
