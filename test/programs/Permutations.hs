-- Calls six functions in every order, which gives a profile of about 2,000 cost-centre stacks that
-- each allocate very little. The argument sets the allocation of one more function, `bulk`.
{-# OPTIONS_GHC -O0 -fno-prof-auto #-}
module Main (main) where

import Control.Exception (evaluate)
import System.Environment (getArgs)

-- Each step allocates the same amount, and then calls each of the remaining steps.
step :: [Int] -> Int -> Int
step remaining n = length (show (product (replicate 40 (toInteger n)))) `seq` sum calls
  where calls = [call i (filter (/= i) remaining) n | i <- remaining]

call :: Int -> [Int] -> Int -> Int
call 1 remaining n = {-# SCC "s1" #-} step remaining n
call 2 remaining n = {-# SCC "s2" #-} step remaining n
call 3 remaining n = {-# SCC "s3" #-} step remaining n
call 4 remaining n = {-# SCC "s4" #-} step remaining n
call 5 remaining n = {-# SCC "s5" #-} step remaining n
call _ remaining n = {-# SCC "s6" #-} step remaining n

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  _ <- evaluate ({-# SCC "permute" #-} step [1 .. 6] (size + 1000))
  print ({-# SCC "bulk" #-} length (show [1 .. size]))
