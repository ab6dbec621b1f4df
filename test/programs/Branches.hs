-- Holds 1,000 thunks from the first guard of `make`. After a line of input, holds 1,000 from the
-- second guard instead.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (forM_)
import Data.IORef
import System.IO
import System.Mem (performGC)

make :: Bool -> Int -> Maybe Int
make isFirst n
  | isFirst = Just (5 * n `div` (n + 3))
  | otherwise = Just (9 * n `mod` (n + 4))
{-# NOINLINE make #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  values <- newIORef []
  forM_ [True, False] $ \isFirst -> do
    writeIORef values =<< mapM (evaluate . make isFirst) [1 .. 1000]
    performGC
    putStrLn "ready"
    getLine
  print =<< readIORef values
