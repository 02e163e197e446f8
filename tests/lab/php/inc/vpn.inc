<?php
/* Scripts that reload the filter load this. The lab has no VPN. */
