"""What an analysis or a design says about the evidence that it borrows."""
