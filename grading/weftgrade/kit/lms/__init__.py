"""What learning management systems (LMSs) export, and what they take back."""
