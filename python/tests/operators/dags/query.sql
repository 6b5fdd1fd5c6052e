SELECT concat('file; on ', '{{ ds }}');
